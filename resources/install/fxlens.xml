<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-fxlens-workspace">
    <comment>fxlens workspace</comment>
    <sub-class-of type="application/json"/>
    <icon name="fxlens"/>
    <glob pattern="*.fxlens"/>
  </mime-type>
  <mime-type type="application/x-fxlens-graph">
    <comment>fxlens graph file</comment>
    <sub-class-of type="application/json"/>
    <icon name="fxlens"/>
    <!-- No glob for *.json, which would compete for every JSON file. -->
    <glob pattern="*.fxlens.json"/>
    <magic>
      <match type="string" offset="0:64" value="&quot;fxlens-graph&quot;"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-pytorch-export">
    <comment>PyTorch exported program</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.pt2"/>
  </mime-type>
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
</mime-info>
