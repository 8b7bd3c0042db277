"""From pixels to textons: the filter bank and the kernels that apply it."""
