variable "key_file" {
  type    = string
  default = ""
}

provider "google" {
  project     = "shop"
  credentials = var.key_file == "" ? null : var.key_file
}

resource "google_pubsub_topic" "events" {
  name = "events"
}
