provider "aws" {
  region                  = "eu-west-1"
  shared_credentials_file = "~/.aws/ci"
  skip_get_ec2_platforms  = true

  assume_role {
    role_arn         = "arn:aws:iam::123456789012:role/ci"
    duration_seconds = 900
  }
}

# delete
resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"

  enable_classiclink = false # never used

  tags = { Name = "main" }

  lifecycle {
    ignore_changes = [tags, enable_classiclink]
  }
}

# set
resource "aws_eip" "literal" { vpc = true }

resource "aws_eip" "computed" {
  count = 2
  vpc   = var.flag
}

resource "aws_eip" "chosen" {
  for_each = toset(["a", "b"])
  vpc      = each.key == "a" ? true : null

  lifecycle {
    ignore_changes = [
      vpc, # set by hand once
      tags,
    ]
  }
}

# rename, into a block
resource "aws_instance" "literal" {
  ami                  = "ami-1"
  instance_type        = "c5.large"
  cpu_threads_per_core = var.threads
  cpu_core_count       = 2

  lifecycle {
    ignore_changes = [cpu_core_count]
  }
}

resource "aws_instance" "computed" {
  ami                  = "ami-1"
  instance_type        = "c5.large"
  cpu_core_count       = var.cores
  cpu_threads_per_core = var.threads
}

resource "aws_instance" "beside" {
  ami            = "ami-1"
  instance_type  = "c5.large"
  cpu_core_count = 2

  cpu_options { amd_sev_snp = "disabled" }
}

resource "aws_route" "nat" {
  route_table_id         = aws_vpc.main.main_route_table_id
  destination_cidr_block = "0.0.0.0/0"
  instance_id            = aws_instance.literal.id
}

# rename and hoist
resource "aws_elasticache_replication_group" "static" {
  replication_group_id          = "a"
  replication_group_description = <<-EOT
    Sessions
  EOT

  cluster_mode {
    # Sized for the sale.
    num_node_groups         = 2
    replicas_per_node_group = 1 # one spare
  }
}

resource "aws_elasticache_replication_group" "repeated" {
  replication_group_id          = "b"
  replication_group_description = "Queues"

  dynamic "cluster_mode" {
    for_each = var.shards

    content {
      num_node_groups = cluster_mode.value.groups
    }
  }
}

# set, for each element
resource "aws_autoscaling_group" "literal" {
  min_size             = 1
  max_size             = 2
  launch_configuration = "a"
  tags = [
    { key = "Name", value = "web", propagate_at_launch = true },
    # Billing reads this.
    { key = "Team", value = aws_vpc.main.id, propagate_at_launch = false },
  ]
}

resource "aws_autoscaling_group" "computed" {
  min_size             = 1
  max_size             = 2
  launch_configuration = "a"
  tags                 = var.tags
}

# spellings and values
resource "aws_lb_target_group" "literal" {
  vpc_id             = aws_vpc.main.id
  port               = 80
  protocol           = var.flag == true ? "tcp" : "UDP"
  preserve_client_ip = "1"
}

resource "aws_lb_target_group" "computed" {
  vpc_id   = aws_vpc.main.id
  port     = 443
  protocol = var.protocol
}

# was
resource "aws_redshift_cluster" "main" {
  cluster_identifier  = "main"
  node_type           = "dc2.large"
  publicly_accessible = var.flag
}

# retype
data "aws_subnet_ids" "private" {
  vpc_id = aws_vpc.main.id

  filter {
    name   = "tag:Tier"
    values = ["private"]
  }
}

resource "aws_db_instance" "main" {
  instance_class = "db.t3.micro"
  name           = "app"
  depends_on     = [data.aws_subnet_ids.private]
}

# read, where the new type's `id` means something else
resource "aws_security_group" "private" {
  vpc_id = data.aws_subnet_ids.private.id
}

data "aws_s3_bucket" "shared" {
  bucket = "shared"
}

resource "aws_ssm_parameter" "bucket_region" {
  name  = "bucket-region"
  type  = "String"
  value = data.aws_s3_bucket.shared.region
}

# set, with a block for each block
resource "aws_wafv2_web_acl" "edge" {
  name  = "edge"
  scope = "REGIONAL"

  default_action {
    allow {}
  }

  rule {
    name     = "common"
    priority = 1

    override_action {
      none {}
    }

    statement {
      managed_rule_group_statement {
        name        = "AWSManagedRulesCommonRuleSet"
        vendor_name = "AWS"

        excluded_rule {
          name = "SizeRestrictions_BODY"
        }

        dynamic "excluded_rule" {
          for_each = var.flag ? ["NoUserAgent_HEADER"] : []

          content {
            name = excluded_rule.value
          }
        }
      }
    }

    visibility_config {
      cloudwatch_metrics_enabled = false
      metric_name                = "common"
      sampled_requests_enabled   = false
    }
  }

  visibility_config {
    cloudwatch_metrics_enabled = false
    metric_name                = "edge"
    sampled_requests_enabled   = false
  }
}
