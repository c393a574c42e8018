name=${name}
port=${port} é $${literal} 100%
%{ if on == "true" }on%{ else }off%{ endif }
${jsonencode(port)}
