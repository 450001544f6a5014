# Lets a source say `#include "resources/rules/NAME.inc"` to get the text of the table NAME as a string literal.
file(GLOB tables CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.json *.txt)
list(REMOVE_ITEM tables CMakeLists.txt)
foreach(table IN LISTS tables)
    file(READ ${table} text)
    file(CONFIGURE OUTPUT ${table}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
