"""The tests' own decoder agrees with the worked examples of the standards."""

import pytest
from cryptography.exceptions import InvalidSignature, InvalidTag

from tests.support.push_service import decoded, decrypt, private_key, verify_token


def test_it_opens_the_example_of_rfc_8291():
    key = private_key("q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94")
    body = decoded(
        "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmY"
        "WAmS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexS"
        "gSxsj_Qulcy4a-fN"
    )
    auth = decoded("BTBZMqHH6r4Tts7J_aSIgg")
    assert decrypt(body, key, auth) == b"When I grow up, I want to be a watermelon"
    with pytest.raises(InvalidTag):
        decrypt(body, key, bytes(16))


def test_it_verifies_the_example_of_rfc_8292():
    header = (
        "vapid t=eyJ0eXAiOiJKV1QiLCJhbGciOiJFUzI1NiJ9.eyJhdWQiOiJodHRwczovL3B1c2guZXhhbXBsZS5uZXQi"
        "LCJleHAiOjE0NTM1MjM3NjgsInN1YiI6Im1haWx0bzpwdXNoQGV4YW1wbGUuY29tIn0.i3CYb7t4xfxCDquptFOep"
        "C9GAu_HLGkMlMuCGSK2rpiUfnK9ojFwDXb1JrErtmysazNjjvW2L9OkSSHzvoD1oA, k=BA1Hxzyi1RUM1b5wjxsn"
        "7nGxAszw2u61m164i3MrAIxHF6YK5h4SDYic-dRuU_RCPCfA5aq9ojSwk5Y2EmClBPs"
    )
    claims = {"aud": "https://push.example.net", "exp": 1453523768}
    assert verify_token(header)[0] == claims | {"sub": "mailto:push@example.com"}
    with pytest.raises(InvalidSignature):
        verify_token(header.replace(".i3CY", ".i4CY"))
