<?xml version="1.0" encoding="UTF-8"?>
<!-- The format requires a domain. Reins has none, and example.org is reserved for such cases. -->
<component type="desktop-application">
  <id>org.example.reins</id>
  <name>Reins</name>
  <summary>Run and inspect RLHF jobs</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Reins takes a language model from supervised fine-tuning through reward models to PPO or GRPO, on this
      machine or on another over SSH. Its window shows the curves, every generation and the health of each rank
      as they happen.
    </p>
    <p>To train on this machine, run <code>reins setup</code> once. It fetches LibTorch.</p>
  </description>
  <launchable type="desktop-id">reins-gui.desktop</launchable>
  <provides>
    <binary>reins</binary>
    <binary>reins-gui</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
