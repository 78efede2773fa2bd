version: 1
machine: dataflow
name: hailo8
