ladle_tests(framework)
