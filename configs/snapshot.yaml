# Joins a particle snapshot's files into one, ordered by particle ID, so that row i is the same
# particle at every time step. `python3 make_data.py` writes an input to try it on.
jobs:
  - sort:
      input: {file: data/snap_099.*.hdf5, path: /PartType1, count: 4}
      by: ParticleIDs
      copy: [/Header]
      attributes: {/Header: {NumFilesPerSnapshot: 1}}
      output: results/by_id.h5:/PartType1
