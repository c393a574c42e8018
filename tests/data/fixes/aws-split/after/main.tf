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

  tags = { Name = "site" }
}

resource "aws_s3_bucket_acl" "site" {
  bucket = aws_s3_bucket.site.id
  acl    = "private" # for now
}

import {
  to = aws_s3_bucket_acl.site
  id = "${aws_s3_bucket.site.id},private"
}

resource "aws_s3_bucket_versioning" "site" {
  bucket = aws_s3_bucket.site.id

  # Keep every release.
  versioning_configuration {
    status = "Enabled"
  }
}

import {
  to = aws_s3_bucket_versioning.site
  id = aws_s3_bucket.site.id
}

resource "aws_s3_bucket_lifecycle_configuration" "site" {
  bucket = aws_s3_bucket.site.id

  rule {
    id     = "old"
    status = "Enabled"

    expiration {
      days = 30
    }

    filter {
      prefix = "tmp/"
    }
  }
}

import {
  to = aws_s3_bucket_lifecycle_configuration.site
  id = aws_s3_bucket.site.id
}

resource "aws_s3_bucket" "logs" {
  for_each = toset(["a", "b"])
  provider = aws.logs
  bucket   = each.key
}

resource "aws_s3_bucket_versioning" "logs" {
  for_each = { for key, value in toset(["a", "b"]) : key => value if var.versioned }
  provider = aws.logs

  bucket = aws_s3_bucket.logs[each.key].id

  versioning_configuration {
    status = each.key == "a" ? "Enabled" : "Suspended"
  }
}

import {
  for_each = { for key, value in toset(["a", "b"]) : key => value if var.versioned }
  to       = aws_s3_bucket_versioning.logs[each.key]
  id       = aws_s3_bucket.logs[each.key].id
}

resource "aws_ecs_cluster" "main" {
  count = 2
  name  = "main-${count.index}"
}

resource "aws_ecs_cluster_capacity_providers" "main" {
  count = 2

  cluster_name       = aws_ecs_cluster.main[count.index].name
  capacity_providers = ["FARGATE"]

  default_capacity_provider_strategy {
    capacity_provider = "FARGATE"
  }
}

import {
  for_each = range(2)
  to       = aws_ecs_cluster_capacity_providers.main[each.value]
  id       = aws_ecs_cluster.main[each.value].name
}

resource "aws_api_gateway_deployment" "shop" {
  rest_api_id = "a1b2c3d4e5"
}

resource "aws_api_gateway_stage" "shop" {
  rest_api_id   = aws_api_gateway_deployment.shop.rest_api_id
  deployment_id = aws_api_gateway_deployment.shop.id
  stage_name    = "prod"
}

import {
  to = aws_api_gateway_stage.shop
  id = "${aws_api_gateway_deployment.shop.rest_api_id}/prod"
}
