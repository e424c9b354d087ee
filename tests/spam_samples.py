"""Model-written pages for the tests of `tsafta.spam`."""

from tsafta.arrow.strings import to_large_string
from tsafta.spam import KEEP, REASONS, decide_pages, score_pages, sum_by_site
from tsafta.text.tokenizer import scan_texts

HAUSA_CATALOGUE = "Kamfaninmu Ningbo Hexin Machinery Co., Ltd. ƙwararren masana'anta ne kuma mai samar da kayayyaki a China.Muna da fiye da shekaru XNUMX na gwaninta a cikin OEM da ODM sabis.Samfuranmu ana amfani da su sosai a cikin masana'antu daban-daban, kuma muna maraba da abokan ciniki daga ko'ina cikin duniya don tuntuɓar mu.Babban inganci, farashin gasa da bayarwa akan lokaci shine manufarmu.Idan kuna sha'awar kowane samfuranmu, da fatan za a ji kyauta don aiko mana da bincike.MOQ shine guda 500, kuma lokacin jagora shine kwanaki 15 bayan karɓar biyan kuɗi."
HAUSA_NEWS = "Manoma a jihar Kano sun ce ruwan sama ya zo da wuri a bana, kuma suna fatan samun amfanin gona mai yawa. Ɗalibai da malamai sun taru a ɗakin karatu domin tattauna yadda za a inganta koyarwa a makarantun karkara. Hukumar kula da hanyoyi ta fara gyaran gadar da ta karye a bara, kuma ta ce za a kammala aikin kafin damina ta sauka. Shugaban ƙaramar hukumar ya shaida wa wakilinmu cewa za a raba wa manoma taki a mako mai zuwa, kuma ya roƙi jama'a su ba da haɗin kai."
# Welsh has no training pages.
WELSH_CATALOGUE = "Mae Foshan Weida Machinery Co., Ltd. yn wneuthurwr proffesiynol o beiriannau pacio yn Guangdong, Tsieina.Mae gennym fwy na XNUMX mlynedd o brofiad mewn gwasanaeth OEM ac ODM.Mae ein cynnyrch wedi pasio ISO9001 a SGS, ac fe'u defnyddir yn eang mewn stainless steel a phlastig PVC.Croeso i gwsmeriaid o bob cwr o'r byd gysylltu â ni.Y MOQ yw 500 pcs, a'r amser arweiniol yw 15 diwrnod ar ôl derbyn y taliad.Os oes gennych ddiddordeb yn unrhyw un o'n cynnyrch, mae croeso i chi anfon inquiry atom heddiw."
WELSH_NEWS = "Mae ffermwyr yng Ngheredigion yn dweud bod y glaw wedi dod yn gynnar eleni, a'u bod yn gobeithio am gynhaeaf da. Daeth disgyblion ac athrawon ynghyd yn y llyfrgell ddydd Llun i drafod dyfodol ysgolion bach y sir. Dywedodd y cyngor y bydd y gwaith o drwsio'r bont a ddymchwelodd y llynedd yn dod i ben cyn y gaeaf. \"Rydyn ni wedi aros yn ddigon hir,\" meddai un o'r trigolion wrth ein gohebydd, gan ychwanegu bod y daith i'r dref bellach yn cymryd awr."
THAI_GAMBLING = "สล็อตเว็บตรง แตกง่าย ฝากถอนไม่มีขั้นต่ำ สมัครสมาชิกวันนี้รับเครดิตฟรีทันทีโดยไม่ต้องฝากก่อน\nเว็บของเรารวมเกมบาคาร่าและคาสิโนออนไลน์จากทุกค่ายไว้ในที่เดียว ผู้เล่นสามารถแทงบอลได้ตลอดยี่สิบสี่ชั่วโมงผ่านโทรศัพท์มือถือ ระบบฝากถอนอัตโนมัติใช้เวลาเพียงสิบวินาที\nสมาชิกใหม่รับโบนัสร้อยเปอร์เซ็นต์ โปรโมชั่นสล็อตฝากสิบรับร้อยมีให้ทุกวัน สมัครเลยแล้วลุ้นแจ็คพอตก้อนใหญ่กับเว็บพนันอันดับหนึ่ง"
THAI_POLICE_REPORT = "เมื่อวันจันทร์ที่ผ่านมา ตำรวจภูธรจังหวัดขอนแก่นแถลงผลการจับกุมเครือข่ายเว็บพนันออนไลน์ ซึ่งเปิดให้เล่นบาคาร่าและสล็อตโดยผิดกฎหมาย เจ้าหน้าที่ควบคุมตัวผู้ต้องหาได้ห้าคน พร้อมยึดคอมพิวเตอร์และสมุดบัญชีธนาคารไว้เป็นของกลาง\nผู้บังคับการตำรวจกล่าวว่าจะขยายผลไปยังผู้ที่อยู่เบื้องหลัง และขอให้ผู้ปกครองช่วยกันดูแลบุตรหลานไม่ให้ตกเป็นเหยื่อของการพนัน ส่วนผู้ต้องหาทั้งหมดถูกส่งตัวให้พนักงานสอบสวนดำเนินคดีต่อไป"
UZBEK_GAMBLING = "Mostbet O'zbekistondagi eng yaxshi onlayn kazino va bukmekerlik idorasi hisoblanadi. Bugun ro'yxatdan o'ting va birinchi depozit uchun 125% bonus hamda 250 ta bepul aylantirish oling. Saytda minglab slotlar, ruletka, poker va jonli kazino o'yinlari bor. Promokod kiriting, sportga pul tikishni boshlang va jekpotni yutib oling. Yutuqlar kartangizga bir necha daqiqada tushadi, bonuslar esa har hafta yangilanadi."
SWAHILI_BETTING_REPORT = "Idadi ya vijana wanaocheza kamari imeongezeka sana katika miji ya pwani, kwa mujibu wa utafiti uliotolewa jana. Wengi wao hutumia simu kubeti mechi za Ulaya, na baadhi hukesha kwenye kasino wakitumaini kushinda jackpot. Mzazi mmoja alisema mwanawe alipoteza ada ya chuo kwa kamari ndani ya wiki moja. Viongozi wa dini wametaka matangazo ya kubeti yapunguzwe, wakisema kamari inavunja familia nyingi."
ENGLISH_POKER_ARTICLE = "Poker is a family of card games in which players wager on the strength of their hands. Poker spread along the Mississippi in the nineteenth century, and it later reached the casinos of Nevada, where it stood beside roulette, blackjack and baccarat. Unlike those casino games, poker sets the players against each other. Historians of gambling disagree on where the rounds of betting came from, and on when poker took its present form."
ENGLISH_HEALTH_PAGE = "Pain during sex is common, and it is nothing to be ashamed of. Dryness of the vagina, or a tight foreskin on the penis, can make sex uncomfortable and orgasm difficult. Masturbation is harmless. Condoms protect both partners during vaginal and anal sex. Many young people first learn about sex from porn, but porn is acted, and it gives a false picture of bodies and of consent. If the pain lasts, visit a clinic."
ENGLISH_ADULT_PAGE = "Watch free porn videos in HD on the best xxx tube. New sex videos are added every day in all of your favourite categories: milf, hentai, anal, threesome, blowjob, amateur and lesbian. Busty camgirls are online now for a private sex chat, and the hottest nude models wait for you. Browse our hardcore porn collection without registration."
ENGLISH_CATALOGUE = "Our company has made packaging machines for more than twenty years, and we offer OEM and ODM service to customers all over the world. Every machine is built from stainless steel and tested before it leaves the factory. The minimum order is one unit, and delivery takes about fifteen days after we receive the payment. Please contact our sales team for a quotation, or visit our showroom to see the full range of products."
SWAHILI_SERMON = "Yesu aliwaambia wanafunzi wake kwamba Mungu huwajali hata ndege wa angani, ambao hawapandi wala hawavuni. Basi msiwe na wasiwasi juu ya kesho, kwa maana Baba yenu anajua mnachohitaji. Biblia inatufundisha kwamba yeye aombaye hupokea, naye atafutaye huona. Mpendane ninyi kwa ninyi, kama Kristo alivyowapenda, na msameheane makosa yenu. Heri wenye moyo safi, maana hao watamwona Mungu, nao wapatanishi wataitwa watoto wake."


def score_texts(texts, urls=None, lang=None, **options):
    column = to_large_string(texts)
    languages = to_large_string([lang] * len(texts)) if lang else None
    return score_pages(
        column, scan_texts(column), urls and to_large_string(urls), languages, **options
    )


def decide_texts(texts, urls=None, lang=None, **options):
    scores = score_texts(texts, urls, lang, **options)
    return decide_pages(scores, sum_by_site(scores))


def predict_reasons(texts, urls=None, lang=None, **options):
    reasons = decide_texts(texts, urls, lang, **options).reasons
    return [None if reason == KEEP else REASONS[reason] for reason in reasons]
