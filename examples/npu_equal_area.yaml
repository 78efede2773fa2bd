# npu_dsp, grown to the area of qc_u with twice the array and a wider DSP.
base: npu_dsp
array.pixels: 16
ocm.size: 18MiB
fallback:
  lanes: 512
  memory: 4MiB
