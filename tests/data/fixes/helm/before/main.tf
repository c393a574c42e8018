provider "helm" {
  kubernetes {
    host = "https://127.0.0.1:6443"

    exec {
      api_version = "client.authentication.k8s.io/v1"
      command     = "login"
    }
  }

  registry {
    url      = "oci://a.example"
    username = "a"
    password = var.settings["password"]
  }
}

variable "settings" {
  type    = map(string)
  default = { password = "x" }
}

resource "helm_release" "static" {
  name  = "a"
  chart = "a"

  # First.
  set {
    name  = "replicas"
    value = 2 # one spare
  }

  timeout = 600

  # Second.
  set {
    name  = "motd"
    value = <<EOT
Hello {
EOT
  } # Done.

  postrender { binary_path = "render" }
}

resource "helm_release" "mixed" {
  count = 2
  name  = "b"
  chart = "b"

  set {
    name  = "index"
    value = count.index
  }

  dynamic "set" {
    # Whatever the caller wants.
    for_each = var.settings
    iterator = setting

    content {
      name  = setting.key
      value = "${setting.value}-${count.index}"
    }
  }

  dynamic "set_sensitive" {
    for_each = length(var.settings) > 0 ? [1] : []

    content {
      name  = "password"
      value = var.settings["password"]
    }
  }
}

output "read" {
  value = [
    helm_release.static.metadata[0].revision,
    helm_release.static.metadata.0.name,
    helm_release.mixed[*].metadata[0].chart,
    one(helm_release.static.metadata).namespace,
    [for metadata in helm_release.static.metadata : metadata.version],
  ]
}
