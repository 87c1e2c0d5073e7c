resources: {device_memory: 1.5 GiB, scratch: "${HOME}", force: yes}
jobs:
- name: one
  ranks: 2
  sort: &common
    input: ["a.*.h5:/t", {file: b.bin, dtype: ">i4", shape: [3, 2], offset: 16}]
    by: [id, {column: xyz, index: 2, order: descending}]
    attributes: {Header: {n: 1, box: [1, 2.5]}}
    groups: {sum: m}
    limit: 1e3
    output: one.h5
- sort: {<<: *common, compression: gzip, output: two.h5}
