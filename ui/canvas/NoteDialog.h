#pragma once

#include "core/settings/Annotations.h"

namespace fxlens {

class Canvas;

/// Ask for a note's text, and return at once.
void askForNewNote(Canvas& canvas, const Anchor& anchor);
void askToEditNote(Canvas& canvas, std::size_t index);
void askForTitle(Canvas& canvas);

} // namespace fxlens
