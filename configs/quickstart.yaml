# Makes its own data, sorts it and solves it:  ladle run quickstart.yaml
# Paths start at this file's folder, and a job waits for those whose outputs it reads.
jobs:
  - name: keys
    generate: {keys: 4000000, dtype: int64, seed: 1, output: results/keys.h5}

  - name: system
    generate: {matrix: 2000, seed: 2, output: results/system.h5}

  - name: sorted
    sort:
      input: results/keys.h5:/keys
      permutation: true
      output: results/sorted.h5

  - name: solved
    solve:
      a: results/system.h5:/a
      b: results/system.h5:/b
      output: results/solved.h5
