variable "flag" {
  type    = bool
  default = null
}

variable "cores" {
  type    = number
  default = null
}

variable "threads" {
  type    = number
  default = null
}

variable "tags" {
  type    = list(map(string))
  default = []
}

variable "protocol" {
  type    = string
  default = "https"
}

variable "shards" {
  type    = list(object({ groups = number }))
  default = []
}
