# Groups detector events by pixel, in time order within each. The events of group g are the rows
# from /ladle/groups/offsets[g] up to [g + 1]. `python3 make_data.py` writes an input to try it on.
jobs:
  - sort:
      input: data/events.h5:/events
      by: [pixel, time]
      groups: {by: pixel, sum: charge, min: time}
      compression: gzip
      output: results/by_pixel.h5
