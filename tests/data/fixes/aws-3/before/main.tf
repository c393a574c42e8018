resource "aws_instance" "script" {
  ami           = "ami-12345678"
  instance_type = "t3.micro"
  user_data     = "#!/bin/sh\necho hello\n"
}

resource "aws_instance" "encoded" {
  ami              = "ami-12345678"
  instance_type    = "t3.micro"
  user_data_base64 = base64encode("#!/bin/sh\necho hello\n")
}

resource "aws_spot_instance_request" "worker" {
  ami           = "ami-12345678"
  instance_type = "t3.micro"
  private_ip    = ""
}
