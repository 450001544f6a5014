# fxlens_sources(VARIABLE)
#
# Lists the sources under the current folder, but for those of folders that have a CMakeLists.txt of their own.
function(fxlens_sources variable)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
    file(GLOB_RECURSE lists RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CMakeLists.txt)
    foreach(list IN LISTS lists)
        get_filename_component(folder ${list} DIRECTORY)
        if(folder)
            list(FILTER sources EXCLUDE REGEX ^${folder}/)
        endif()
    endforeach()
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# fxlens_library(NAME [SOURCES file...] [USES target...] [PRIVATE target...])
#
# Makes the static library fxlens_NAME, by default from all the sources of the current folder that are not tests.
function(fxlens_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PRIVATE")
    if(NOT arg_SOURCES)
        fxlens_sources(arg_SOURCES)
        list(FILTER arg_SOURCES EXCLUDE REGEX "(^|/)Test[A-Z]")
    endif()
    add_library(fxlens_${name} STATIC ${arg_SOURCES})
    target_link_libraries(fxlens_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
    fxlens_precompile(fxlens_${name})
endfunction()

# fxlens_tests(TARGET...)
#
# Makes a CTest entry from each Test*.cpp of the current folder: TestMemoryLens.cpp gives memory_lens. A unity build puts
# them all in one program, such as tst_core_lenses, and any other makes tst_memory_lens. The variable `tst_memory_lens`
# names the program either way. A test that skips a case shows as skipped unless another of its cases fails, so keep cases
# that may skip in classes of their own.
function(fxlens_tests)
    fxlens_sources(sources)
    list(FILTER sources INCLUDE REGEX "(^|/)Test[A-Z]")
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_SOURCE_DIR})
    foreach(source IN LISTS sources)
        get_filename_component(class ${source} NAME_WE)
        string(REGEX REPLACE "([A-Z])" "_\\1" name ${class})
        string(SUBSTRING ${name} 6 -1 name)
        string(TOLOWER ${name} name)
        if(CMAKE_UNITY_BUILD)
            string(MAKE_C_IDENTIFIER tst_${folder} program)
            set(batch ${PROJECT_SOURCE_DIR}/tests/Batch.cpp)
            set(argument ${class})
        else()
            set(program tst_${name})
        endif()
        if(NOT TARGET ${program})
            add_executable(${program} ${batch})
            set_target_properties(${program} PROPERTIES AUTOMOC ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests/bin)
            target_link_libraries(${program} PRIVATE Qt6::Test ${ARGN})
            fxlens_precompile(${program})
        endif()
        target_sources(${program} PRIVATE ${source})
        set(tst_${name} ${program} PARENT_SCOPE)
        if(folder MATCHES ^core/)
            add_dependencies(core_tests ${program})
            set(label core)
        endif()
        add_test(NAME ${name} COMMAND ${program} ${argument})
        set_tests_properties(${name} PROPERTIES
            ENVIRONMENT "QT_QPA_PLATFORM=offscreen;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache"
            SKIP_REGULAR_EXPRESSION " 0 failed, [1-9][0-9]* skipped"
            FAIL_REGULAR_EXPRESSION "Totals: 2 passed, 0 failed, 0 skipped" # moc found no case, as a raw string can make it
            LABELS "${label}"
            TIMEOUT 1200)
    endforeach()
endfunction()

# fxlens_precompile(TARGET)
#
# Parsing system headers is much of the time that a target takes to compile, so targets share three precompiled sets. A
# folder picks one by setting FXLENS_HEADERS to `standard`, `test` or `widgets`.
function(fxlens_precompile target)
    if(NOT FXLENS_HEADERS)
        return()
    endif()
    set(libraries nlohmann_json::nlohmann_json Threads::Threads)
    set(headers <algorithm> <functional> <map> <set> <span> <stop_token> <unordered_map> <variant> <nlohmann/json.hpp>)
    if(FXLENS_HEADERS STREQUAL test) # what QTest includes; it has macros of its own that differ from folder to folder
        list(APPEND libraries Qt6::Core)
        list(APPEND headers <QAbstractItemModel> <QCborMap> <QCoreApplication> <QMetaEnum> <QTemporaryDir> <random>)
    elseif(FXLENS_HEADERS STREQUAL widgets)
        list(APPEND libraries Qt6::Widgets)
        list(APPEND headers <QApplication> <QBoxLayout> <QLabel> <QPainter> <QTreeWidget> <QtEvents>)
    endif()
    set(owner fxlens_${FXLENS_HEADERS}_headers)
    get_directory_property(options COMPILE_OPTIONS)
    if(FXLENS_LIGHT_OPTIMISATION IN_LIST options) # clang refuses headers of another level
        string(APPEND owner _light)
    endif()
    if(NOT TARGET ${owner})
        file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/Empty.cpp CONTENT "")
        add_library(${owner} OBJECT ${CMAKE_BINARY_DIR}/Empty.cpp)
        set_target_properties(${owner} PROPERTIES AUTOMOC OFF UNITY_BUILD OFF)
        target_link_libraries(${owner} PRIVATE ${libraries})
        target_precompile_headers(${owner} PRIVATE ${headers})
    endif()
    target_link_libraries(${target} PRIVATE ${libraries})
    target_precompile_headers(${target} REUSE_FROM ${owner})
    if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
        target_compile_options(${target} PRIVATE -fPIC) # as the headers were; a program would get -fPIE
    endif()
endfunction()
