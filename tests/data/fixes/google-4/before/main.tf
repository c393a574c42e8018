variable "key_file" {
  type    = string
  default = ""
}

provider "google" {
  project     = "shop"
  credentials = var.key_file
  zone        = ""
}

resource "google_pubsub_topic" "events" {
  name = "events"
}
