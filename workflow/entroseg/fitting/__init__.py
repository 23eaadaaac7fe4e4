"""The library's face: segment, fit, Model and Segmentation."""
