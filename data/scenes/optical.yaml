# Zhao's Figure 2. `covers` marks each cover with a few boxes, model-labelled from the image alone.
# A box is [top, bottom, left, right], without its bottom row and right column.
# Every scene has the mosaic's size, because equation 9 grows with the number of pixels.
shipped:
  strips:
    caption: A real aerial photograph (PyWavelets' "aero").
    covers:
      dark strip: [[76, 88, 10, 20], [41, 53, 55, 65], [11, 23, 95, 105]]
      field: [[8, 20, 8, 24], [76, 88, 95, 110]]
      bright strip: [[104, 116, 15, 25], [81, 93, 45, 55], [34, 46, 107, 117]]
    picture: {library: aero, rows: [16, 144], columns: [100, 228]}
  wood:
    caption: A real aerial photograph (PyWavelets' "aero").
    covers:
      wood: [[5, 30, 3, 35], [45, 78, 5, 38]]
      field: [[95, 120, 10, 45], [60, 100, 95, 120]]
    picture: {library: aero, rows: [170, 298], columns: [0, 128]}
  copse:
    caption: A real aerial photograph (PyWavelets' "aero").
    covers:
      trees: [[25, 60, 5, 20], [76, 95, 27, 42], [106, 122, 42, 60]]
      field: [[10, 35, 70, 95], [60, 80, 90, 115]]
    picture: {library: aero, rows: [140, 268], columns: [250, 378]}
  valley:
    caption: A real aerial photograph (PyWavelets' "aero").
    covers:
      trees: [[22, 34, 30, 55], [5, 18, 68, 90]]
      meadow: [[46, 60, 45, 68], [68, 80, 60, 85]]
      field: [[108, 122, 40, 85]]
    picture: {library: aero, rows: [0, 128], columns: [300, 428]}
real:
  sports field:
    caption: Real WorldView-2, panchromatic, 0.5 m, Rotterdam.
    covers:
      trees and shadow: [[96, 112, 4, 20], [16, 26, 11, 19]]
      grass: [[38, 52, 34, 48], [80, 94, 62, 76]]
      paving: [[8, 20, 26, 35], [72, 81, 109, 113], [100, 109, 99, 103], [114, 124, 93, 97], [52, 60, 13, 17]]
    picture: {file: optical/wv2_pan_rotterdam_park.tif, rows: [225, 353], columns: [415, 543]}
  park:
    caption: Real WorldView-2, panchromatic, 0.5 m, Rotterdam.
    covers:
      shadow: [[58, 80, 30, 50], [110, 124, 76, 92]]
      trees: [[12, 28, 3, 26], [106, 120, 32, 60]]
      grass: [[30, 44, 55, 80], [60, 80, 70, 88]]
    picture: {file: optical/wv2_pan_rotterdam_park.tif, rows: [40, 168], columns: [300, 428]}
  harbour:
    caption: Real WorldView-2, panchromatic, 0.5 m, Rotterdam.
    covers:
      water: [[5, 25, 10, 50], [10, 35, 85, 120]]
      ship: [[85, 120, 35, 80]]
    picture: {file: optical/wv2_pan_rotterdam_harbour.tif, rows: [330, 458], columns: [180, 308]}
  oil tank:
    caption: Real WorldView-2, panchromatic, 0.5 m, Rotterdam.
    covers:
      shadow: [[15, 45, 54, 86]]
      ground: [[20, 50, 15, 33], [85, 120, 24, 34]]
      tank: [[78, 116, 48, 62], [104, 120, 70, 92]]
    picture: {file: optical/wv2_pan_rotterdam_industry.tif, rows: [450, 578], columns: [370, 498]}
