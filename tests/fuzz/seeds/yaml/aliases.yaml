%TAG !e! tag:example.com,2000:
---
kind: PodList
items:
- &first {a: &one 1, b: [*one, *one]}
- <<: [*first, {c: 3}]
  a: 2
  a: 4
---
- ? key
  : value
