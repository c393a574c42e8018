variable "flag" {
  type    = bool
  default = true
}

resource "google_sql_database_instance" "alone" {
  database_version = "POSTGRES_15"

  settings {
    tier = "db-custom-1-3840"

    ip_configuration {
      ipv4_enabled = true
    }
  }
}

resource "google_sql_database_instance" "off" {
  database_version = "POSTGRES_15"

  settings {
    tier = "db-custom-1-3840"

    ip_configuration {
      ipv4_enabled = true
    }
  }
}

resource "google_sql_database_instance" "chosen" {
  database_version = "POSTGRES_15"

  settings {
    tier = "db-custom-1-3840"

    ip_configuration {
      ipv4_enabled = true
      ssl_mode     = var.flag == null ? null : (var.flag ? "TRUSTED_CLIENT_CERTIFICATE_REQUIRED" : null)
    }
  }
}

resource "google_storage_bucket" "uploads" {
  name     = "uploads"
  location = "EU"

  lifecycle_rule {
    action {
      type = "Delete"
    }

    condition {
      num_newer_versions = 3
    }
  }

  lifecycle_rule {
    action {
      type = "Delete"
    }

    condition {
      send_age_if_zero = true
    }
  }

  lifecycle_rule {
    action {
      type = "Delete"
    }

    condition {
      send_age_if_zero   = var.flag != true
      num_newer_versions = 5
    }
  }

  lifecycle_rule {
    action {
      type = "Delete"
    }

    condition {
      age = 30
    }
  }

  lifecycle_rule {
    action {
      type = "Delete"
    }

    condition {
      age              = 0
      send_age_if_zero = true
    }
  }
}

resource "google_pubsub_topic" "events" {
  name = "events"
}

resource "google_storage_notification" "uploads" {
  bucket         = google_storage_bucket.uploads.name
  payload_format = "JSON_API_V1"
  topic          = google_pubsub_topic.events.id
}
