terraform {
  required_providers {
    demo = { source = "acme/demo", version = "< 2.0" }
  }
}
