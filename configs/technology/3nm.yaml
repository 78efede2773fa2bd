# A GPNPU with default values at 3 nm, for a chip's config to inherit from.
version: 1
machine: gpnpu
technology.node: 3nm
