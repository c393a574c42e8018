//! The functions on address ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::arguments::{Arguments, Outcome};
use crate::syntax::eval::{
    blame::{Cause, Fault},
    value::{Type, Value},
};

fn range(arguments: &Arguments) -> Result<IpNet, Fault> {
    let text = arguments.string(0)?;
    // The engine takes leading zeros, and reads an IPv4 address in IPv6 form as IPv4.
    let is_padded = |number: &str| number.len() > 1 && number.starts_with('0');
    match text.parse::<IpNet>() {
        _ if text.split(['.', '/']).any(is_padded) => Err(unusual()),
        Ok(IpNet::V6(range)) if range.network().to_ipv4_mapped().is_some() => Err(unusual()),
        parsed => parsed.map(|range| range.trunc()).map_err(|_| Fault::invalid("the text is no range of addresses")),
    }
}

fn unusual() -> Fault {
    Fault::new(Cause::Unsupported, "the range is written in an unusual form")
}

fn no_room() -> Fault {
    Fault::invalid("the range has no room for that")
}

fn host_bits(range: IpNet) -> u32 {
    (range.max_prefix_len() - range.prefix_len()).into()
}

/// The offset of its last address.
fn last(range: IpNet) -> u128 {
    u128::MAX.unbounded_shr(u128::BITS - host_bits(range))
}

fn address(range: IpNet, offset: u128) -> Result<IpAddr, Fault> {
    Ok(match range.network() {
        _ if offset > last(range) => return Err(no_room()),
        IpAddr::V4(first) => Ipv4Addr::from_bits(first.to_bits() | offset as u32).into(),
        IpAddr::V6(first) => Ipv6Addr::from_bits(first.to_bits() | offset).into(),
    })
}

/// The first subnet with `bits` more in its prefix.
fn narrowed(range: IpNet, bits: usize) -> Result<IpNet, Fault> {
    let length = u8::try_from(bits).ok().and_then(|bits| range.prefix_len().checked_add(bits));
    IpNet::new(range.network(), length.ok_or_else(no_room)?).map_err(|_| no_room())
}

/// The subnet as large as `first` that has this number.
fn subnet(range: IpNet, first: IpNet, number: u128) -> Outcome {
    let offset = if number == 0 { Some(0) } else { last(first).checked_add(1).and_then(|it| it.checked_mul(number)) };
    Ok(format!("{}/{}", address(range, offset.ok_or_else(no_room)?)?, first.prefix_len()).into())
}

pub fn cidrhost(arguments: &Arguments) -> Outcome {
    let (range, number) = (range(arguments)?, arguments.integer(1)?);
    let distance = u128::from(number.unsigned_abs());
    let offset = if number < 0 { last(range).checked_sub(distance - 1).ok_or_else(no_room)? } else { distance };
    Ok(address(range, offset)?.to_string().into())
}

pub fn cidrnetmask(arguments: &Arguments) -> Outcome {
    match range(arguments)? {
        IpNet::V4(range) => Ok(range.netmask().to_string().into()),
        IpNet::V6(_) => Err(Fault::invalid("an IPv6 range has no netmask")),
    }
}

pub fn cidrsubnet(arguments: &Arguments) -> Outcome {
    let range = range(arguments)?;
    let (Ok(bits), Ok(number)) = (arguments.integer(1)?.try_into(), arguments.integer(2)?.try_into()) else {
        return Err(Fault::new(Cause::Unsupported, "a number is negative"));
    };
    subnet(range, narrowed(range, bits)?, number)
}

pub fn cidrsubnets(arguments: &Arguments) -> Outcome {
    let (range, mut all, mut taken) = (range(arguments)?, Vec::new(), 0_u128);
    for index in 1..arguments.all().len() {
        let bits = Some(arguments.count(index)?).filter(|bits| (1..=32).contains(bits)).ok_or_else(no_room)?;
        let first = narrowed(range, bits)?;
        let size = last(first) + 1;
        let number = taken.div_ceil(size);
        all.push(subnet(range, first, number)?);
        taken = (number + 1).saturating_mul(size);
    }
    Value::list_of(Type::String, all, arguments.budget)
}
