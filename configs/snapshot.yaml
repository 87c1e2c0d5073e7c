# Joins a particle snapshot's files into one that yt opens, with each type of particle ordered by ID,
# so that row i is the same particle at every time step. `python3 make_data.py` writes an input to
# try it on.
jobs:
  - sort:
      input: {file: data/snap_099.*.hdf5, count: 4}
      tables: /PartType*
      by: ParticleIDs
      # The header, units and parameters come along. Of a SWIFT snapshot, add `skip: /Cells`: that
      # index holds for the old order.
      copy: /
      # Readers trust these counts, which must be those of the one new file. SWIFT has a seventh,
      # /PartType6.
      attributes:
        /Header:
          NumFilesPerSnapshot: 1
          NumPart_ThisFile:
            rows: [/PartType0, /PartType1, /PartType2, /PartType3, /PartType4, /PartType5]
      output: results/by_id.h5
