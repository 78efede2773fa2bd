version: 1
base: hailo8.yaml
name: hailo8l
clusters: 4
