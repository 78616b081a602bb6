from decimal import Decimal

import pytest

from gitops.inventory.prices.price_list import read_price_list
from gitops.model.errors import InputError
from gitops.model.pools import Cost

PLAIN = "instance type,capacity,price\ng5.xlarge,on-demand,1.006\ng5.xlarge,spot,0.42\n"
GERMAN = "instance type;capacity;price\ng5.xlarge;on-demand;1,006 €\ng5.xlarge;spot;0,42 €\n"


def read(text):
    return read_price_list(text if isinstance(text, bytes) else text.encode(), "prices.csv")


def both(currency="USD"):
    return {
        ("g5.xlarge", "on-demand"): Cost(Decimal("1.006"), currency),
        ("g5.xlarge", "spot"): Cost(Decimal("0.42"), currency),
    }


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        'Prices, "2026"\n,,\n' + PLAIN + ",,\nm5.large,spot,N/A\nTotal,,1.426\nFrom the bill\n",
        PLAIN + PLAIN,
        ',Hourly price,Note,Purchase option,VM size\n,$1.006,"a\nb",On Demand, G5.xlarge\xa0\n'
        ',4.2E-01,,SPOT,="g5.xlarge"\n',
        "sku,capacity,Monthly cost\ng5.xlarge,Regular,734.38\ng5.xlarge,Spot,306.60\n",
        "sku,capacity,Monthly cost (730 hours)\ng5.xlarge,Regular,734.38\ng5.xlarge,Spot,306.60\n",
        "sku,capacity,Unit price,unitOfMeasure\ng5.xlarge,regular,$1.006/hr,1 Hour\n"
        "g5.xlarge,spot,306.60,1/Month\n",
        "type,capacity,Cost center,Price date,Hourly\ng5.xlarge,regular,7,2026,1.006\n"
        "g5.xlarge,spot,7,2026,0.42\n",
    ],
)
def test_it_reads_what_spreadsheets_save(text):
    assert read(text) == both()


@pytest.mark.parametrize(
    ("text", "currency"),
    [
        (GERMAN, "EUR"),
        (GERMAN.encode("cp1252"), "EUR"),
        (GERMAN.replace("\n", "\r").encode("cp1252"), "EUR"),
        (GERMAN.replace(" €", "\xa0€"), "EUR"),
        (GERMAN.replace("€", "£").encode("cp1252"), "GBP"),
        (f"Ceny, Łódź a Piešťany\n{GERMAN}".encode("cp1250"), "EUR"),
        (PLAIN.replace("price", "Price (CHF)"), "CHF"),
        (PLAIN.replace("price", "price_gbp"), "GBP"),
        (PLAIN.replace("price", "Price (CAD)").replace(",0.", ",$0."), "CAD"),
        ("type,capacity,price,currency\ng5.xlarge,regular,1.006,inr\ng5.xlarge,spot,.42,₹", "INR"),
    ],
)
def test_the_currency_is_wherever_it_was_written(text, currency):
    assert read(text) == both(currency)


@pytest.mark.parametrize(
    ("heading", "capacity"),
    [("Spot price", "spot"), ("Preemptible price", "spot"), ("Reserved cost", "reserved")],
)
def test_a_heading_may_name_the_capacity(heading, capacity):
    assert list(read(f"type,{heading}\np5,1")) == [("p5", capacity)]


@pytest.mark.parametrize("cell", ['"1,250.5"', '"1.250,5"', "1 250.5", "1'250.50"])
def test_thousands_are_parted_in_any_way(cell):
    assert read(f"type,price\np5,{cell}") == {("p5", "on-demand"): Cost(Decimal("1250.5"))}


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("a,b\n1,2\n", None, "no row names the columns"),
        (b"PK\x03\x04", None, "this is a workbook"),
        ("type;price\np5;1,250\n", 2, "Write 1,2500 or 1250"),
        ("type;price\np5;1.250\n", 2, "could be a fraction or thousands"),
        ("type,price\np5,0,42\n", 2, "more cells than the header"),
        ("type,price,note\np5,0,42\n", 2, "may be one price"),
        ('type,price\np5,"1\np4,2\n', 2, "never closed"),
        ("type,price\np5,-1\n", 2, "is not valid"),
        ("type,price\np5,1.2.3\n", 2, "is not valid"),
        ("type,price\np5,=B1*2\n", 2, "is not valid"),
        ("type,price\n,1\n", 2, "the instance type is empty"),
        ("type,price\np5,¥100\n", 2, "JPY or CNY"),
        ("type,price (EUR)\np5,$1\n", 2, "in both"),
        ("type,price per day\np5,1\n", 1, "by the hour or month"),
        ("type,price p.a.\np5,1\n", 1, "by the hour or month"),
        ("type,price per vCPU hour\np5,1\n", 1, "not one node's price"),
        ("type,price per 100 hours\np5,1\n", 1, "by the hour or month"),
        ("type,hourly price (730 h a month)\np5,1\n", 1, "by the hour or month"),
        ("type,price,unit\np5,1,year\n", 2, "by the hour or month"),
        ("type,monthly price\np5,$1/hr\n", 2, "both by the hour and by the month"),
        ("type,price,currency\np5,1,EUR\np4,1,\n", 3, "names no currency, and others are in EUR"),
        ("type,cost center,USD\np5,4711,1\n", None, "no row names the columns"),
        ("type,spot price,list price\np5,1,2\n", 1, "could each be the price"),
        (PLAIN + "p5,spott,1\n", 4, "Did you mean spot?"),
        (PLAIN + "g5.xlarge,spot,0.5\n", 4, "another price on line 3"),
    ],
)
def test_it_never_guesses(text, line, said):
    with pytest.raises(InputError) as raised:
        read(text)
    assert (raised.value.place.file, raised.value.place.line) == ("prices.csv", line)
    assert said in raised.value.message
