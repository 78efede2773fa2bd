version: 1
base: 7nm
ceiling_v: 0.95
