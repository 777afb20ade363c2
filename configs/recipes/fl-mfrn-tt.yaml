# FL-MFRN on the thermal alone: its guide stream sees the bicubic thermal.
like: fl-mfrn
arguments: {guided: false}
