provider "aws" {
  alias  = "logs"
  region = "eu-west-1"
}

variable "versioned" {
  type    = bool
  default = true
}

resource "aws_s3_bucket" "site" {
  bucket = "site"
  acl    = "private" # for now

  # Keep every release.
  versioning {
    enabled = true
  }

  lifecycle_rule {
    id      = "old"
    enabled = true
    prefix  = "tmp/"

    expiration {
      days = 30
    }
  }

  tags = { Name = "site" }
}

resource "aws_s3_bucket" "logs" {
  for_each = toset(["a", "b"])
  provider = aws.logs
  bucket   = each.key

  dynamic "versioning" {
    for_each = var.versioned ? [1] : []

    content {
      enabled = each.key == "a"
    }
  }
}

resource "aws_ecs_cluster" "main" {
  count              = 2
  name               = "main-${count.index}"
  capacity_providers = ["FARGATE"]

  default_capacity_provider_strategy {
    capacity_provider = "FARGATE"
  }
}

resource "aws_api_gateway_deployment" "shop" {
  rest_api_id = "a1b2c3d4e5"
  stage_name  = "prod"
}
