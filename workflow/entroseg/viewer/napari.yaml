name: entroseg
display_name: entroseg
contributions:
  commands:
    - id: entroseg.teach
      title: Teach classes by painting
      python_name: entroseg.viewer.window.chooser:Chooser
  widgets:
    - command: entroseg.teach
      display_name: Teach classes
