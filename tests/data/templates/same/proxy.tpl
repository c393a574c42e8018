%{ if proxied == "true" }${proxy}%{ endif }
