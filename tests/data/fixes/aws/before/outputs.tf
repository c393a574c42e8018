locals {
  database = aws_db_instance.main
}

output "read" {
  value = {
    plain    = aws_eip.literal.vpc
    negated  = !aws_eip.computed[0].vpc
    splat    = aws_eip.computed[*].vpc
    dotted   = aws_eip.computed.*.vpc[0]
    loop     = { for key, eip in aws_eip.chosen : key => eip.vpc }
    hidden   = [for aws_eip in [{ literal = { vpc = 1 } }] : aws_eip.literal.vpc]
    template = "db-${aws_db_instance.main.name}%{for id in data.aws_subnet_ids.private.ids}-${id}%{endfor}"
    aliased  = local.database.id
    fallback = try(aws_instance.literal.cpu_core_count, 0)
    hoisted  = aws_elasticache_replication_group.static.cluster_mode[0].num_node_groups
    values   = values(aws_eip.chosen)[*].vpc
  }
}
