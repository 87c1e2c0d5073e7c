ladle_tests(faults ladle_scheduler)
