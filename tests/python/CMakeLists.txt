# The shell picks the interpreter when the test runs, so that one build serves every version of PyTorch.
set(run_python [[
python=${FXLENS_TORCH_PYTHON:-python3}
if [ -z "$FXLENS_TORCH_PYTHON" ] && ! command -v python3 >/dev/null
then exit 77
fi
exec "$python" -B "$@"]])

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(module IN LISTS modules)
    string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" name ${module})
    add_test(NAME python_${name} COMMAND sh -c ${run_python} sh ${CMAKE_CURRENT_SOURCE_DIR}/run.py test_${name})
    set_tests_properties(python_${name} PROPERTIES
        ENVIRONMENT "OMP_NUM_THREADS=1;FXLENS_PROGRAM=$<TARGET_FILE:fxlens>"
        LABELS python
        SKIP_RETURN_CODE 77
        TIMEOUT 600)
endforeach()
