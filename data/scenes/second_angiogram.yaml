# Maitre's Figures 4 to 8 again, to see whether the findings hold on another image. The paper
# assumes a noisy image, and these are clean. `noise` is the contrast of their vessels over 3.4, as in
# the synthetic angiogram. Their truth is Otsu's threshold before the noise.
shipped:
  retina:
    caption: >-
      A real photograph of retinal vessels, not an X-ray (scikit-image's "retina", by Mikael
      Häggström): green band, inverted, with its slow changes of lighting subtracted.
    picture:
      {library: retina, band: 2, rows: [200, 584], columns: [330, 714], invert: true, flatten: 25}
    noise: 20
real:
  second cerebral angiogram:
    caption: A real cerebral subtraction angiogram (DIAS, sequence 40), inverted.
    picture: {file: angiogram/dias_s40.png, rows: [100, 612], columns: [100, 612], invert: true}
    noise: 15
