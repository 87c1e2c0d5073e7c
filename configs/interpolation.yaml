# Interpolates scattered values by a thin-plate spline with a linear tail, as SciPy's
# RBFInterpolator does. `python3 make_data.py` writes an input to try it on.
# The tail's polynomials at a point (x, y) are 1, from `ones`, and the point itself.
jobs:
  - solve:
      a:
        blocks:
          - [&spline {kernel: thin_plate, points: data/survey.h5:/places}, data/survey.h5:/ones, data/survey.h5:/places]
          - [{file: data/survey.h5:/ones, transpose: true}, 0, 0]
          - [{file: data/survey.h5:/places, transpose: true}, 0, 0]
      b: {blocks: [[data/survey.h5:/values], [0]]}
      output: results/spline.h5

  - multiply:
      a:
        blocks:
          - - {<<: *spline, points: data/survey.h5:/targets, to: data/survey.h5:/places}
            - data/survey.h5:/target_ones
            - data/survey.h5:/targets
      b: results/spline.h5:/x
      output: results/interpolated.h5
