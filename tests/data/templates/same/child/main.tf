data "template_file" "text" {
  template = file("${path.module}/lines.tpl")
}

output "text" {
  value = data.template_file.text.rendered
}
