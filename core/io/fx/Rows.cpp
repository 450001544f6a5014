#include "core/io/fx/Rows.h"

#include "core/base/Text.h"
#include "core/graph/Graph.h"
#include "core/graph/Limits.h"
#include "core/io/text/LineCursor.h"

#include <algorithm>

namespace fxlens {
namespace {

std::string_view lastWord(std::string_view text)
{
    return {std::find_if_not(text.rbegin(), text.rend(), isWordChar).base(), text.end()};
}

/// `%name : ... = op[target=`
std::size_t findIrRow(std::string_view line)
{
    const std::size_t target = line.find("[target=");
    const std::size_t start = target == npos ? npos : line.rfind('%', target);
    if (start == npos)
        return npos;
    const std::string_view name = firstWord(line.substr(start + 1));
    return !name.empty() && trimmed(line.substr(start + 1 + name.size())).starts_with(':') ? start : npos;
}

/// `op  name  target  (args)  {kwargs}`
std::size_t findTableRow(std::string_view line)
{
    if (!line.ends_with('}') || !contains(line, " {") || !contains(line, " ("))
        return npos;
    std::size_t start = npos;
    for (const char* op : {"placeholder ", "get_attr ", "call_function ", "call_method ", "call_module ", "output "}) {
        if (const std::size_t at = line.find(op); at < start && (at == 0 || !isWordChar(line[at - 1])))
            start = at;
    }
    return start;
}

/// Whether the line ends with `;  x = None`, for an `x` that its statement has.
bool freesItsOperand(std::string_view line)
{
    const std::size_t semicolon = line.ends_with(" = None") ? line.rfind("; ") : npos;
    const std::string_view freed = semicolon == npos ? "" : firstWord(trimmed(line.substr(semicolon + 1)));
    return !freed.empty() && containsInLongText(line.substr(0, semicolon), freed);
}

/// Where the `: "f32[2]"` after a name starts.
std::size_t findAnnotation(std::string_view assigned)
{
    const std::size_t colon = assigned.rfind(": ");
    if (colon == npos)
        return npos;
    std::string_view type = assigned.substr(colon + 2);
    consume(type, "\"");
    const std::string_view word = firstWord(type);
    type.remove_prefix(word.size());
    const bool described = type.starts_with('[') ? findDtype(word) != nullptr
                                                 : (word == "Sym" || word.ends_with("Tensor")) &&
                                                       (type.starts_with('(') || type.starts_with('<'));
    return described ? colon : npos;
}

std::optional<RowStart> findCodeRow(std::string_view line)
{
    const std::size_t equals = line.find(" = ");
    if (equals == npos)
        return std::nullopt;
    const std::size_t annotation = findAnnotation(line.substr(0, equals));
    const bool sure = annotation != npos || freesItsOperand(line);
    const std::string_view callee = line.substr(equals + 3, line.find('(', equals) - equals - 3);
    if (!sure && !(callee.starts_with("torch.ops.") && std::count(callee.begin(), callee.end(), '.') == 4))
        return std::nullopt;
    const std::string_view before = line.substr(0, std::min(annotation, equals));
    if (lastWord(before).empty() || contains(before, ";")) // `a += b;  x = a`, whose start only a margin could hide
        return isAssignment(trimmed(line)) ? std::optional(RowStart{Form::Code, indentOf(line), sure}) : std::nullopt;
    return RowStart{Form::Code, before.size() - lastWord(before).size(), sure};
}

} // namespace

std::string_view firstWord(std::string_view text)
{
    return {text.begin(), std::find_if_not(text.begin(), text.end(), isWordChar)};
}

std::optional<RowStart> findRow(std::string_view line)
{
    if (const std::size_t column = findIrRow(line); column != npos)
        return RowStart{Form::Ir, column};
    if (const std::size_t column = findTableRow(line); column != npos)
        return RowStart{Form::Table, column};
    return findCodeRow(line);
}

std::size_t findTableHeader(std::string_view line)
{
    const std::size_t start = line.find("opcode ");
    std::string_view rest = start == npos ? "" : line.substr(start);
    for (const std::string_view heading : {"opcode", "name", "target", "args", "kwargs"}) {
        if (!consume(rest, heading))
            return npos;
        rest = trimmed(rest);
    }
    return start;
}

bool isBoundary(std::string_view line)
{
    return line.ends_with("graph():") || line.ends_with("Module):") || line.ends_with("Graph fragment:") ||
           line.ends_with("(most recent call last):") || findTableHeader(line) != npos ||
           (!contains(line, "# File: ") &&
            (trimmed(line).starts_with("def ") || contains(line, "def forward(") || contains(line, "File \"")));
}

std::string_view bareRow(std::string_view line)
{
    line = trimmed(line);
    const std::size_t end = std::min(line.find_first_not_of("-=>+*!"), line.size());
    return end == 1 && line[0] == '-' ? line : trimmed(line.substr(end)); // a diff's `-` row is no longer there
}

bool isAssignment(std::string_view row)
{
    const std::string_view rest = row.substr(firstWord(row).size());
    if (rest.size() == row.size() || !contains(rest, " = "))
        return false;
    const bool inPlace = rest.starts_with('[') || (rest.starts_with(' ') && contains(rest.substr(0, 5), "= "));
    return rest.starts_with(" = ") || rest.starts_with(": ") || (inPlace && contains(rest, "; "));
}

bool isReturn(std::string_view row)
{
    return consume(row, "return ") &&
           (row.find_first_of("([{%") == 0 || row.starts_with("pytree.") || firstWord(row) == row);
}

bool isElision(std::string_view text)
{
    text.remove_prefix(std::min(text.find_first_not_of(" \t#([<"), text.size()));
    return text.starts_with("...") || text.starts_with("…");
}

std::optional<std::string> mended(std::string_view row)
{
    row = trimmed(row.substr(0, std::min({row.find("..."), row.find("…"), row.find(" <-")})));
    std::string closers;
    std::size_t whole = 0; // the length up to the last place where an argument or a statement ends
    std::string ending;
    char quote = 0;
    for (std::size_t at = 0; at < row.size() && closers.size() < limits::Nesting; ++at) {
        const char c = row[at];
        const std::size_t opener = std::string_view("([{").find(c);
        if (quote != 0 || c == '"' || c == '\'') {
            quote = quote == 0 ? c : c == quote ? '\0' : quote;
            continue;
        }
        if (c == ';' && closers.empty() && contains(row.substr(0, at), " = "))
            return std::string(row.substr(0, at));
        if (opener != npos)
            closers.insert(closers.begin(), ")]}"[opener]);
        else if (closers.starts_with(c))
            closers.erase(0, 1);
        else if (c != ',')
            continue;
        if (!contains(closers, "}")) {
            whole = at + 1;
            ending = closers.empty() ? "" : concat(opener != npos ? "" : c == ',' ? " " : ", ", "...", closers);
        }
    }
    if (whole == 0 || (ending.empty() && whole < row.size()))
        return std::nullopt;
    return concat(row.substr(0, whole), ending);
}

std::ptrdiff_t bracketBalance(std::string_view text)
{
    std::ptrdiff_t balance = 0;
    for (const char c : text)
        balance += int{c == '(' || c == '[' || c == '{'} - int{c == ')' || c == ']' || c == '}'};
    return balance;
}

} // namespace fxlens
