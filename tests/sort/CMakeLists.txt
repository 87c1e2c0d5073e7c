ladle_tests(sort ladle_sort)
