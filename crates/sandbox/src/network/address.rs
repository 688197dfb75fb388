//! Which addresses a sandbox may never reach.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Cloud metadata services that lie outside the link-local ranges.
const METADATA: [IpAddr; 3] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

/// Whether an address is the host's loopback, link-local or a metadata service, in any of its spellings.
pub fn is_forbidden(address: IpAddr) -> bool {
    METADATA.contains(&address)
        || address.is_multicast()
        || match address {
            // Linux delivers 0.0.0.0 to loopback.
            IpAddr::V4(v4) => {
                v4.is_loopback() || v4.is_link_local() || v4.is_broadcast() || v4.octets()[0] == 0
            }
            IpAddr::V6(v6) => {
                v6.is_unicast_link_local() || embedded(v6).is_some_and(|v4| is_forbidden(v4.into()))
            }
        }
}

/// The IPv4 address inside a mapped, compatible or NAT64 one. `::` and `::1` come out inside `0.0.0.0/8`.
fn embedded(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let is_nat64 = address.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0];
    address.to_ipv4().or_else(|| is_nat64.then(|| Ipv4Addr::from_bits(address.to_bits() as u32)))
}
