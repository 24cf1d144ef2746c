numbers: [0x1F, 010, 0o7, 0b11, 1_000, +.5, -1.e+3, 09, !!int "7", !!str 7]
words: [yes, Off, ~, null, "a\0\u00e9", 'it''s', .inf]
text: |
  two
  lines
