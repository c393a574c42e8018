%{ for n in ["a", "b"] ~}
  ${upper(n)}
%{ endfor ~}
