provider "helm" {
  kubernetes = {
    host = "https://127.0.0.1:6443"

    exec = {
      api_version = "client.authentication.k8s.io/v1"
      command     = "login"
    }
  }

  registries = [
    { url = "oci://a.example", username = "a", password = var.settings["password"] },
  ]
}

variable "settings" {
  type    = map(string)
  default = { password = "x" }
}

resource "helm_release" "static" {
  name  = "a"
  chart = "a"

  # First.
  set = [
    {
      name  = "replicas"
      value = 2 # one spare
    },
    # Second.
    {
      name  = "motd"
      value = <<EOT
Hello {
EOT
    }, # Done.
  ]

  timeout = 600

  postrender = { binary_path = "render" }
}

resource "helm_release" "mixed" {
  count = 2
  name  = "b"
  chart = "b"

  # Whatever the caller wants.
  set = concat(
    [
      {
        name  = "index"
        value = count.index
      },
    ],
    [
      for setting_key, setting in var.settings : {
        name  = setting_key
        value = "${setting}-${count.index}"
      }
    ],
  )

  set_sensitive = length(var.settings) > 0 ? [{
    name  = "password"
    value = var.settings["password"]
  }] : []
}

output "read" {
  value = [
    helm_release.static.metadata.revision,
    helm_release.static.metadata.name,
    helm_release.mixed[*].metadata.chart,
    one(helm_release.static.metadata[*]).namespace,
    [for metadata in helm_release.static.metadata[*] : metadata.version],
  ]
}
