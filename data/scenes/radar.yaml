# Zhao's Figure 3, in decibels. Simulations have exact truth. `covers` marks each cover of a real
# scene with a few boxes, model-labelled from the image alone.
# A box is [top, bottom, left, right], without its bottom row and right column.
shipped:
  farmland:
    caption: Simulated radar, 4 looks.
    radar: {size: 128, decibels: [-16, -11, -6], looks: 4, parcels: 12}
  marsh:
    caption: Simulated radar, 8 looks.
    radar: {size: 128, decibels: [-18, -13, -9, -5], looks: 8}
  coast:
    caption: Simulated radar, 1 look.
    radar: {size: 128, decibels: [-18, -9], looks: 1}
  sea ice:
    caption: Simulated radar, 2 looks.
    radar: {size: 128, decibels: [-20, -14, -8], looks: 2}
real:
  farmland:
    caption: Real Sentinel-1, VV, 10 m.
    covers:
      dark fields: [[5, 65, 6, 21]]
      grey fields: [[5, 45, 79, 92], [80, 115, 90, 104]]
      bright fields: [[5, 60, 28, 45]]
    picture: {file: sar/s1_farmland.tif, band: 1, rows: [0, 128], columns: [0, 128]}
  coast:
    caption: Real Sentinel-1, VV, 10 m.
    covers:
      cleared land: [[5, 30, 86, 102], [45, 105, 72, 100]]
      forest: [[20, 90, 15, 45]]
    picture: {file: sar/s1_coast.tif, band: 1, rows: [0, 128], columns: [30, 158]}
  flooded town:
    caption: Real Sentinel-1, VV, 10 m, Spain.
    covers:
      water: [[14, 26, 1, 7], [38, 46, 98, 106], [56, 70, 121, 127], [78, 86, 57, 69]]
      land: [[106, 118, 42, 60], [2, 10, 82, 102]]
      buildings: [[36, 42, 28, 34], [72, 88, 19, 24], [95, 107, 21, 27], [55, 62, 66, 72]]
    picture: {file: sar/s1_spain_flood.tif, band: 1, rows: [165, 293], columns: [170, 298]}
  flooded fields:
    caption: Real Sentinel-1, VV, 10 m, Spain.
    covers:
      water: [[14, 28, 88, 108], [70, 82, 76, 100]]
      land: [[2, 18, 20, 44], [66, 86, 2, 14]]
    picture: {file: sar/s1_spain_flood.tif, band: 1, rows: [70, 198], columns: [340, 468]}
