ladle_tests(batch ladle_solvers)
