jobs:
- solve: {a: "m.h5:a", b: {file: m.h5, path: b, select: 0}, shift: 1e-6, want: [factors], output: x.h5}
- generate: {matrix: 4, dtype: c16, kind: spd, seed: 7, output: m.h5}
- generate: {keys: 9, distribution: zipf, output: ~/k.h5}
