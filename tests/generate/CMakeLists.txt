ladle_tests(generate ladle_generate)
