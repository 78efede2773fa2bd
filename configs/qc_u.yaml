version: 1
machine: gpnpu
name: qc_u
