find_program(FXLENS_PYTHON python3)
if(FXLENS_PYTHON)
    foreach(name IN ITEMS Contents Browser)
        string(TOLOWER page_${name} test)
        add_test(NAME ${test} COMMAND ${FXLENS_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_page.py -v ${name}Test)
        set_tests_properties(${test} PROPERTIES
            ENVIRONMENT "FXLENS_PROGRAM=$<TARGET_FILE:fxlens>"
            LABELS page
            SKIP_RETURN_CODE 77
            TIMEOUT 600)
    endforeach()
endif()
